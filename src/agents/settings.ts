/** How the `api` driver reaches Anthropic. Only the server's own launch sets these, never a project or a tool call. */
export interface ApiSettings {
  key: string;
  baseUrl?: string;
  /** Dollars a run. */
  maxCost: number;
}
