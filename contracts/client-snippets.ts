export interface Snippet {
  client: string;
  /** Where the text goes. */
  place: string;
  text: string;
}

function shellWord(text: string): string {
  return /^[\w:/.-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** What to paste into each common client to reach an instance. */
export function clientSnippets(name: string, url: string, token: string): Snippet[] {
  const authorization = `Bearer ${token}`;
  const server = { url, headers: { Authorization: authorization } };
  const line = (...words: string[]): string => words.map(shellWord).join(' ');
  return [
    {
      client: 'Claude Code',
      place: 'run in a terminal',
      text: line(
        'claude',
        'mcp',
        'add',
        '--transport',
        'http',
        name,
        url,
        '--header',
        `Authorization: ${authorization}`,
      ),
    },
    { client: 'Cursor', place: 'put in ~/.cursor/mcp.json', text: JSON.stringify({ mcpServers: { [name]: server } }) },
    {
      client: 'VS Code',
      place: 'run in a terminal',
      text: line('code', '--add-mcp', JSON.stringify({ name, type: 'http', ...server })),
    },
  ];
}
