export interface Snippet {
  client: string;
  /** Where the text goes. */
  place: string;
  text: string;
  /** Opens the client, which offers to add the server. */
  installUrl?: string;
}

function shellWord(text: string): string {
  return /^[\w:/.-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** What to paste into each common client to reach an instance. Without a token, the client has its person sign in. */
export function clientSnippets(name: string, url: string, token?: string): Snippet[] {
  const authorization = token && `Bearer ${token}`;
  const server = { url, ...(authorization && { headers: { Authorization: authorization } }) };
  const header = authorization ? ['--header', `Authorization: ${authorization}`] : [];
  const forCursor = new URLSearchParams({ name, config: btoa(JSON.stringify(server)) });
  const forCode = JSON.stringify({ name, type: 'http', ...server });
  const line = (...words: string[]): string => words.map(shellWord).join(' ');
  return [
    {
      client: 'Claude Code',
      place: 'run in a terminal',
      text: line('claude', 'mcp', 'add', '--transport', 'http', name, url, ...header),
    },
    {
      client: 'Cursor',
      place: 'put in ~/.cursor/mcp.json',
      text: JSON.stringify({ mcpServers: { [name]: server } }),
      installUrl: `cursor://anysphere.cursor-deeplink/mcp/install?${forCursor.toString()}`,
    },
    {
      client: 'VS Code',
      place: 'run in a terminal',
      text: line('code', '--add-mcp', forCode),
      installUrl: `vscode:mcp/install?${encodeURIComponent(forCode)}`,
    },
  ];
}
