// Decides when a PIO state machine runs. One that stalls, or goes round a loop that changes
// nothing, is put to sleep. Whoever is about to change what it can see wakes it first, and it then
// replays the part of a lap that it would have been through, so sleeping never alters a result.

import { NO_INSTRUCTION, type PioMachine } from './pio-machine.js';

const FIRST_SPAN = 4;
const LONGEST_SPAN = 512;

export class PioRunner {
  enabled = false;
  /** System cycles in one of the machine's. */
  divider = 1;
  /** Whether an instruction that the CPU forced on it has yet to complete. */
  forced = false;
  /** The system cycle of its next instruction, with the divider's fraction. */
  private nextCycle = 0;
  /** While it sleeps, the length of its loop in system cycles. */
  private lap = 0;

  // Brent's cycle finder: an earlier state, renewed at doubling intervals.
  private readonly mark = new Int32Array(6);
  private markCycle = 0;
  private span = 0;
  private sinceMark = 0;

  constructor(readonly machine: PioMachine) {}

  get dueCycle(): number {
    return this.lap === 0 && (this.enabled || this.forced) ? Math.floor(this.nextCycle) : Infinity;
  }

  step(): void {
    const { machine } = this;
    machine.acted = false;
    const stalled = this.advance();
    if (machine.acted as boolean) this.span = 0;
    else if (stalled) this.lap = this.divider;
    else this.lookForLoop();
  }

  /** Brings it to the start of `cycle`. */
  wake(cycle: number): void {
    if (this.lap !== 0 && this.nextCycle < cycle) {
      this.nextCycle += Math.floor((cycle - this.nextCycle) / this.lap) * this.lap;
      while (this.nextCycle < cycle) this.advance();
    }
    this.lap = this.span = 0;
  }

  /** Its next instruction starts in `cycle`, whatever delay it was in. */
  resumeAt(cycle: number): void {
    this.nextCycle = cycle;
  }

  /** Runs an instruction written to its INSTR register, even if it is disabled. */
  force(instruction: number, cycle: number): void {
    const { machine } = this;
    machine.injected = instruction;
    machine.awaitsFlag = false;
    machine.tick();
    this.forced = machine.injected !== NO_INSTRUCTION;
    this.nextCycle = cycle + 1;
  }

  private advance(): boolean {
    const cycles = this.machine.tick();
    this.nextCycle += (cycles || 1) * this.divider;
    if (cycles !== 0) this.forced = false;
    return cycles === 0;
  }

  private lookForLoop(): void {
    const { machine, mark } = this;
    const place = machine.pc | (machine.shiftedIn << 5) | (machine.shiftedOut << 11);
    if (
      this.span !== 0 &&
      mark[0] === place &&
      mark[1] === machine.x &&
      mark[2] === machine.y &&
      mark[3] === machine.isr &&
      mark[4] === machine.osr &&
      mark[5] === machine.injected
    ) {
      this.lap = this.nextCycle - this.markCycle;
    } else if (++this.sinceMark >= this.span) {
      mark[0] = place;
      mark[1] = machine.x;
      mark[2] = machine.y;
      mark[3] = machine.isr;
      mark[4] = machine.osr;
      mark[5] = machine.injected;
      this.markCycle = this.nextCycle;
      this.sinceMark = 0;
      this.span = Math.min(this.span * 2 || FIRST_SPAN, LONGEST_SPAN);
    }
  }
}
