import type { JsonObject } from '../../contracts/json.ts';
import { ArgumentCheck } from '../../instance-agent/sources/openapi/arguments.ts';
import { ApiDocument } from '../../instance-agent/sources/openapi/document.ts';
import { inputSchemaOf, openParameters } from '../../instance-agent/sources/openapi/input-schema.ts';
import { entriesIn, readOperation } from '../../instance-agent/sources/openapi/operations.ts';
import { buildRequest } from '../../instance-agent/sources/openapi/request.ts';

const credentialed = {
  path: new Set<string>(),
  query: new Set(['key']),
  header: new Set(['x-token']),
  cookie: new Set(['session']),
};

/** Every operation of a document, with its tool's schema and the means to build its request. */
export function toolsOf(document: ApiDocument) {
  return entriesIn(document).map((entry) => {
    const operation = readOperation(document, entry);
    const parameters = openParameters(operation, credentialed);
    const schema = inputSchemaOf(document, operation, parameters);
    const check = new ArgumentCheck(schema);
    return {
      key: entry.key,
      schema,
      request: (args: JsonObject) => buildRequest({ operation, parameters, credentialed, check }, args),
    };
  });
}

/** The tool of a document that has one operation, a POST. */
export function toolOf(operation: object, { path = '/things', ...root }: JsonObject = {}) {
  const version = root.swagger ? {} : { openapi: '3.0.3' };
  const [tool] = toolsOf(
    new ApiDocument('api', { ...version, paths: { [String(path)]: { post: operation } }, ...root }),
  );
  if (!tool) throw new Error('The document has no operation.');
  return tool;
}

export const bodyOf = (schema: object, mediaType = 'application/json') => ({
  requestBody: { content: { [mediaType]: { schema } } },
});
