/** Runs tasks one at a time, in the order in which they were added. One that fails does not stop the next. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  add<Result>(task: () => Result | Promise<Result>): Promise<Result> {
    const result = this.#last.then(task);
    this.#last = result.catch(() => {});
    return result;
  }
}
