export { type ExpectOptions, Hookonce, type Options, type Order } from "./client.js";
export { HookonceError, hasCode, TaskError } from "./errors.js";
export { verify } from "./signature.js";
export type { Code, Envelope, NewEvent, Progress, Published, SavedFile, Schemas } from "./types.js";
export type { Handler, Task, WorkOptions } from "./worker.js";
