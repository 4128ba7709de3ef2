/** Wide enough for the ids of VS Code's inputs, and safe to paste into a shell. */
export const CREDENTIAL_NAME = /^\w[\w.-]{0,99}$/;

export const CREDENTIAL_NAME_RULE = 'A credential is named with up to 100 letters, digits, "_", "." and "-".';

/** The command that stores a credential, ready to paste. Without `person` it is the instance's own. */
export function setCommand(name: string, person?: string): string {
  if (person === undefined) return `postern credential set ${name}`;
  const word = /^[\w.@+-]+$/.test(person) ? person : `'${person.replaceAll("'", String.raw`'\''`)}'`;
  return `postern credential set ${name} --for ${word}`;
}
