/** A schema, with all that is needed to understand it. */
export interface ResolvedSchema {
  readonly type: string;
  readonly text: string;
  /** What it refers to, directly or not. Each comes after those that it refers to itself. */
  readonly imports: readonly { readonly name: string; readonly text: string }[];
}
