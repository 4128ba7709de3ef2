/* What the differential test asks of each published server. The steps of a server build on each other. */
import { join } from 'node:path';

export interface Step {
  method: string;
  params: { name?: string; ref?: { type: string; name?: string; uri?: string }; [key: string]: unknown };
  /** The server answers with an error, of the tool or of the protocol. */
  fails?: true;
}

const call = (name: string, args: object = {}): Step => ({ method: 'tools/call', params: { name, arguments: args } });
const prompt = (name: string, args?: object): Step => ({ method: 'prompts/get', params: { name, arguments: args } });
const read = (uri: string): Step => ({ method: 'resources/read', params: { uri } });
const failing = (step: Step): Step => ({ ...step, fails: true });
const complete = (ref: Step['params']['ref'], name: string, value: string, known: object = {}): Step => ({
  method: 'completion/complete',
  params: { ref, argument: { name, value }, context: { arguments: known } },
});

const TEAM = { type: 'ref/prompt', name: 'completable-prompt' };

export const everythingSteps: Step[] = [
  call('echo', { message: 'Grüße, 世界 🚪 "quoted"\n\u0000\u2028' }),
  call('get-sum', { a: 0.1, b: 0.2 }),
  call('get-annotated-message', { messageType: 'error', includeImage: true }),
  call('get-tiny-image'),
  call('get-structured-content', { location: 'Chicago' }),
  call('get-resource-links', { count: 4 }),
  call('get-resource-reference', { resourceType: 'Text', resourceId: 3 }),
  call('gzip-file-as-resource', { name: 'a.gz', data: 'data:text/plain,hello', outputType: 'resourceLink' }),
  read('demo://resource/session/a.gz'),
  call('trigger-long-running-operation', { duration: 0.1, steps: 2 }),
  call('trigger-sampling-request', { prompt: 'Name a gate.', maxTokens: 5 }),
  call('trigger-elicitation-request'),
  call('trigger-url-elicitation', { url: 'https://example.com/consent', elicitationId: 'consent' }),
  failing(call('get-sum', { a: 'one' })),
  failing(call('get-resource-reference', { resourceId: -1 })),

  prompt('simple-prompt'),
  prompt('args-prompt', { city: 'Oslo' }),
  prompt('completable-prompt', { department: 'Sales', name: 'Eve' }),
  prompt('resource-prompt', { resourceType: 'Text', resourceId: '2' }),
  failing(prompt('args-prompt', {})),

  read('demo://resource/static/document/architecture.md'),
  read('demo://resource/dynamic/text/7'),
  failing(read('demo://resource/dynamic/text/seven')),

  complete(TEAM, 'department', 'S'),
  complete(TEAM, 'name', '', { department: 'Engineering' }),
  complete({ type: 'ref/resource', uri: 'demo://resource/dynamic/text/{resourceId}' }, 'resourceId', '4'),
];

export function filesystemSteps(folder: string): Step[] {
  const notes = join(folder, 'notes');
  const draft = join(notes, 'draft.txt');
  const final = join(notes, 'final é.txt');
  return [
    call('list_allowed_directories'),
    call('create_directory', { path: notes }),
    call('write_file', { path: draft, content: 'one\r\ntwo 🚪\nthree\n' }),
    call('read_file', { path: draft }),
    call('edit_file', { path: draft, edits: [{ oldText: 'three', newText: 'four' }] }),
    call('move_file', { source: draft, destination: final }),
    call('read_text_file', { path: final, tail: 2 }),
    call('read_multiple_files', { paths: [final, draft] }),
    call('write_file', { path: join(notes, 'dot.svg'), content: '<svg/>' }),
    call('read_media_file', { path: join(notes, 'dot.svg') }),
    call('list_directory', { path: notes }),
    call('list_directory_with_sizes', { path: notes }),
    call('directory_tree', { path: folder }),
    call('search_files', { path: folder, pattern: '**/*.txt' }),
    failing(call('read_text_file', { path: draft })),
    failing(call('list_directory', { path: `${folder}-elsewhere` })),
    failing(call('edit_file', { path: final, edits: [{ oldText: 'five', newText: '' }] })),
  ];
}

const KEEP = { name: 'keep', entityType: 'tower', observations: ['square'] };
const WALL = { name: 'wall', entityType: 'wall', observations: [] };
const RELATION = { from: 'wall', to: 'keep', relationType: 'surrounds' };

export const memorySteps: Step[] = [
  call('create_entities', { entities: [KEEP, WALL] }),
  call('create_relations', { relations: [RELATION] }),
  call('add_observations', { observations: [{ entityName: 'wall', contents: ['thick', 'tall'] }] }),
  call('search_nodes', { query: 'thick' }),
  call('open_nodes', { names: ['keep', 'wall'] }),
  read('memory://knowledge-graph'),
  call('delete_observations', { deletions: [{ entityName: 'wall', observations: ['tall'] }] }),
  call('delete_relations', { relations: [RELATION] }),
  call('delete_entities', { entityNames: ['keep'] }),
  call('read_graph'),
  failing(call('add_observations', { observations: [{ entityName: 'moat', contents: ['wet'] }] })),
];
