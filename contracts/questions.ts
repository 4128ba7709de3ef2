import type { Question } from './calls.ts';
import { isJsonObject, type JsonObject } from './json.ts';

/** The capability that a client must have declared to be asked this, if it has not. */
export function missingCapability({ method, params }: Question, declared: JsonObject = {}): JsonObject | undefined {
  const [name = ''] = method.split('/');
  const capability = declared[name];
  const member =
    name === 'elicitation'
      ? params?.mode === 'url'
        ? 'url'
        : 'form'
      : params?.tools && name === 'sampling' && 'tools';
  const needed = { [name]: typeof member === 'string' ? { [member]: {} } : {} };
  if (!isJsonObject(capability)) return needed;
  // An empty `elicitation` is how older clients declare forms.
  const implied = member === 'form' && !('url' in capability);
  return typeof member !== 'string' || member in capability || implied ? undefined : needed;
}
