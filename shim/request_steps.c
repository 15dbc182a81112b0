/* A request's way from the queue to its end. */
#include "long_blocks.h"
#include "requests.h"

#include <stdlib.h>

static void hold_handles(const struct delivery *delivery, bool held)
{
    const struct buffer *buffers = delivery->blocks ? delivery->blocks : &delivery->to;
    for (int i = 0; i < (delivery->blocks ? delivery->parts : 1); i++)
        if (buffers[i].bytes && !buffers[i].dense)
            type_hold(buffers[i].type, held);
    if (delivery->op)
        operator_hold(delivery->op, held);
}

struct call_result *request_expect(struct request *request)
{
    request->state = REQUEST_IN_BOX;
    delivery_init(&request->delivery, NULL, NULL, 0, 0);
    request->result = (struct call_result){.outcome = OUTCOME_PENDING};
    return &request->result;
}

outcome request_post(struct request *request, struct communicator *communicator,
                     const struct box_call *call, int status, const struct delivery *delivery)
{
    struct queued_call *entry = malloc(sizeof *entry);
    if (!entry) { /* the call may have begun, so it is seen through here */
        outcome result = communicator_await(communicator, call, status);
        request->long_blocks = delivery ? delivery->long_blocks : NULL;
        if (!result && delivery && delivery->deliver)
            request->error = delivery->deliver(delivery);
        return result < 0 ? communicator_raise(communicator, MPI_ERR_OTHER) : result;
    }
    *entry = (struct queued_call){.call = *call, .posted = true, .result = request_expect(request)};
    request->in_box = *call;
    request->rank = communicator->rank;
    request->size = communicator->size;
    if (delivery) {
        request->delivery = *delivery;
        request->long_blocks = delivery->long_blocks;
        hold_handles(delivery, true);
    }
    return communicator_post(communicator, entry, status);
}

static void end_in_box(struct request *request, outcome result)
{
    const struct delivery *delivery = &request->delivery;
    if (!result && request->result.parts)
        box_call_deliver(&request->in_box, request->result.parts, request->rank, request->size);
    if (!result && delivery->deliver)
        result = delivery->deliver(delivery);
    hold_handles(delivery, false);
    free(request->result.parts);
    free(request->result.late);
    if (result)
        request->error = result > 0 ? result : MPI_ERR_OTHER;
    request->state = REQUEST_ENDED;
}

bool request_test(struct request *request)
{
    if (request->state == REQUEST_IN_BOX) {
        outcome result = atomic_load_explicit(&request->result.outcome, memory_order_acquire);
        if (!result && request->result.late)
            result = late_ranks_test(request->result.late);
        if (result == OUTCOME_PENDING)
            return false;
        if (result) { /* the box may still write to the scratch, and no message may ever come */
            request->scratch = (struct scratch){0};
            request->long_blocks = NULL;
        }
        end_in_box(request, result);
    }
    if (request->long_blocks) {
        outcome result = long_blocks_test(request->long_blocks);
        if (result == OUTCOME_PENDING)
            return false;
        request->long_blocks = NULL;
        request->error = request->error ? request->error : result;
    }
    return true;
}
