// The API's types. openapi.ts is generated from docs/openapi.yaml by "npm run build".
import type { components } from "./openapi.js";

export type Schemas = components["schemas"];
export type Code = Schemas["Code"];
export type Progress = Schemas["Progress"];
export type SavedFile = Progress["files"][number];
export type NewEvent = Schemas["PublishRequest"];
export type Published = Schemas["Published"];

/** An event and the outputs of earlier steps: what a worker gets, and what forward sends with "input: envelope". */
export type Envelope = Schemas["Envelope"];
