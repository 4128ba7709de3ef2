import { Command, CommanderError } from '@commander-js/extra-typings';
import { describeError, Failure } from '../../contracts/failure.ts';
import { VERSION } from '../../contracts/version.ts';
import { declareBroker } from './broker.ts';
import { declareActions } from './actions.ts';
import { declareAdmin } from './admin.ts';
import { declareBackup } from './backup.ts';
import { group } from './command.ts';
import { declareCredential } from './credential.ts';
import { declareDoctor } from './doctor.ts';
import { declareOpenApi } from './openapi.ts';
import { declareOperations } from './operations.ts';
import { declarePeople } from './people.ts';
import { declareAgent, declareDev, declareGatewayInit, declareGatewayStart, declareStdio } from './servers.ts';
import { EnvironmentCommand } from './environment.ts';
import { declareGatewayManagement } from './gateway-management.ts';
import { declareJournal } from './journal.ts';
import { declareLogin } from './login.ts';
import { declareService } from './service.ts';
import { printable } from './output.ts';
import { declareTools } from './tools.ts';
import { declareUsage } from './usage.ts';
import { declareSweeps } from './sweeps.ts';

const EXIT_FAILED = 1;
const EXIT_BAD_USAGE = 2;

export function buildProgram(): Command {
  const program = new EnvironmentCommand('postern')
    .description('One HTTPS URL for the MCP tools on a machine behind NAT.')
    .version(VERSION)
    .addHelpText('after', '\nExample:\n  postern dev -- npx -y @modelcontextprotocol/server-filesystem ~/notes')
    .showHelpAfterError('Add --help to see how to use it.')
    .enablePositionalOptions()
    .exitOverride();
  declareDev(program);
  const gateway = group(program, 'gateway', 'Run and manage a gateway', 'postern gateway start');
  declareGatewayInit(gateway);
  declareGatewayStart(gateway);
  declareGatewayManagement(gateway);
  declareBroker(program);
  declareAgent(program);
  declareService(program);
  declareLogin(program);
  declarePeople(program);
  declareCredential(program);
  declareTools(program);
  declareStdio(program);
  declareOperations(program);
  declareJournal(program);
  declareAdmin(program);
  declareBackup(program);
  declareOpenApi(program);
  declareUsage(program);
  declareDoctor(program);
  declareSweeps(program);
  declareActions(program);
  return program;
}

export async function runProgram(argv: string[]): Promise<void> {
  // A reader such as `head` may leave before the output ends.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : EXIT_FAILED));
  try {
    await buildProgram().parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT_BAD_USAGE;
      return;
    }
    const expected = error instanceof Failure || !(error instanceof Error) || 'code' in error;
    const lines = (expected ? describeError(error) : String(error.stack)).split('\n');
    process.stderr.write(`postern: ${lines.map(printable).join('\n')}\n`, () => process.exit(EXIT_FAILED));
  }
}
