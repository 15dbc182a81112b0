/* One-sided operations, from the caller's side: each is a question to the home, and its answer. */
#include "mesh.h"

#include <stdlib.h>
#include <string.h>

struct mesh_question {
    struct mesh_question *next;
    const struct operation *operation;
    uint64_t ticket, result;
    bool answered;
    int status;
    uint64_t nodes[]; /* those in the way */
};

static size_t mask_bytes(const struct mesh *mesh)
{
    return PAPERS_MASK_WORDS((size_t)mesh->size) * sizeof(uint64_t);
}

static struct mesh_question **find(struct mesh *mesh, const struct operation *operation)
{
    struct mesh_question **place = &mesh->questions;
    while (*place && (*place)->operation != operation)
        place = &(*place)->next;
    return place;
}

static struct message wording_of(const struct operation *operation)
{
    struct message head = {.kind = MESSAGE_QUESTION, .question.kind = (int32_t)operation->kind};
    switch (operation->kind) {
    case OPERATION_CELL:
        head.question.op = operation->cell.op;
        head.question.index = operation->cell.index;
        head.question.operand = operation->cell.operand;
        head.question.expected = operation->cell.expected;
        break;
    case OPERATION_SIGNAL:
        head.question.op = (int32_t)operation->signal.code;
        head.question.operand = operation->signal.value;
        break;
    case OPERATION_SIGNAL_FLUSH:
        head.question.operand = operation->acknowledged;
        break;
    default:
        head.question.index = operation->cells.first;
        head.question.count = operation->cells.count;
    }
    return head;
}

void mesh_ask(struct mesh *mesh, struct operation *operation)
{
    struct mesh_question *question = calloc(1, sizeof *question + mask_bytes(mesh));
    if (!question) {
        mesh_fail(mesh, PAPERS_ENOMEM, "out of memory");
        return;
    }
    struct message head = wording_of(operation);
    head.question.ticket = question->ticket = ++mesh->tickets;
    question->operation = operation;
    question->next = mesh->questions;
    mesh->questions = question;
    mesh_send(mesh, MESH_HOME, head, NULL, 0);
}

void mesh_take_answer(struct mesh *mesh, const struct message *head, const void *body, size_t bytes)
{
    struct mesh_question *question = mesh->questions;
    while (question && question->ticket != head->answer.ticket)
        question = question->next;
    if (!question)
        return;
    question->answered = true;
    question->status = head->answer.status;
    question->result = head->answer.result;
    if (bytes > 0)
        memcpy(question->nodes, body, bytes);
    /* A refusal is asked again, and must not keep the node awake. */
    if (question->status == 0)
        mesh->activity++;
}

void mesh_question_forget(struct mesh *mesh, const struct operation *operation)
{
    struct mesh_question **place = find(mesh, operation);
    struct mesh_question *question = *place;
    if (question)
        *place = question->next;
    free(question);
}

int mesh_question_test(struct mesh *mesh, struct operation *operation)
{
    const struct mesh_question *question = *find(mesh, operation);
    if (!question || !question->answered)
        return PAPERS_PENDING;
    int status = question->status;
    operation->result = question->result;
    if (operation->kind == OPERATION_SIGNAL || operation->kind == OPERATION_SIGNAL_FLUSH)
        memcpy(mesh->laggards, question->nodes, mask_bytes(mesh));
    mesh_question_forget(mesh, operation);

    if (status == PAPERS_PENDING)
        mesh_ask(mesh, operation);
    if (status == PAPERS_ELIMIT)
        return fault_set(status, "the box has no %d free cells in a row", operation->cells.count);
    if (status == PAPERS_EDEAD || status == PAPERS_ELEFT)
        return fault_gone(status, mesh->laggards, mesh->size);
    return status;
}

void mesh_question_blame(struct mesh *mesh, const struct operation *operation)
{
    bool held_up =
        (operation->kind == OPERATION_SIGNAL || operation->kind == OPERATION_SIGNAL_FLUSH) &&
        mask_count(mesh->laggards, mesh->size) > 0;
    for (int rank = 0; rank < mesh->size; rank++)
        if (held_up ? mask_has(mesh->laggards, rank) : rank == MESH_HOME)
            fault_blame(rank);
}
