import type { Command } from '@commander-js/extra-typings';
import { ACTION_GROUPS } from '../../contracts/control/actions.ts';
import { SWEEP_ACTIONS } from '../../contracts/control/sweeps.ts';
import { group } from './command.ts';
import { apiCommand } from './login.ts';

const load = () => import('../commands/sweeps.ts');

const ID = 'swp_0123456789abcdef0123';
const WAIT = 'stay until offline instances have returned too, or the deadline has passed';

/** The sweep commands that take more than one action. The others come from their declarations. */
export function declareSweeps(program: Command): void {
  const fleet = group(program, 'fleet', ACTION_GROUPS.fleet ?? '', 'postern fleet list');
  const { reason, deadline } = SWEEP_ACTIONS.fleet_sweep.fields;
  apiCommand(fleet, 'sweep', 'Diagnose every instance', 'postern fleet sweep --reason "Before the upgrade"')
    .requiredOption('--reason <text>', reason.description)
    .option('--deadline <time>', deadline.description)
    .option('--wait', WAIT)
    .action(async (options) => (await load()).sweep(options));

  apiCommand(fleet, 'sweep-resume <id>', 'Follow a sweep again', `postern fleet sweep-resume ${ID}`)
    .option('--wait', WAIT)
    .action(async (id, options) => (await load()).resumeSweep(id, options));

  apiCommand(fleet, 'sweep-results <id>', "Show a sweep's results so far", `postern fleet sweep-results ${ID}`).action(
    async (id, options) => (await load()).printResults(id, options),
  );
}
