import { Command } from '@commander-js/extra-typings';

/** A command that lets `POSTERN_<OPTION>` stand in for each of its options, and of those of the commands below it. */
export class EnvironmentCommand extends Command {
  override createCommand(name?: string): Command {
    return new EnvironmentCommand(name);
  }

  /** Commander listens for a variable only if the option names it before it is added. */
  override addOption: Command['addOption'] = (option) => {
    const name = `POSTERN_${option.name().replaceAll('-', '_').toUpperCase()}`;
    const value = process.env[name];
    // Commander reads any value as "on", so "off" is left unbound.
    const switchedOff = value === '' || (option.isBoolean() && /^(0|false|no|off)$/i.test(value ?? ''));
    if (!switchedOff) option.env(name);
    return super.addOption(option);
  };
}
