import { readEnrolment } from '../../instance-agent/link/enrolment.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';
import { instanceFolder } from './data-folder.ts';

export function printInstanceKey(options: CommonOptions): void {
  const { kty, crv, x } = readEnrolment(instanceFolder(options)).privateKey;
  print({ json: true }, { kty, crv, x });
}
