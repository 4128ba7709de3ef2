import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { ConfigText } from '../../contracts/config-text.ts';
import { isPersonal, placeholder } from './personal.ts';
import { AgentConfig } from './schema.ts';
import { mapStrings } from './strings.ts';

/** Reads a config file. Each server's `cwd` comes back absolute, starting from the file's folder. */
export function loadConfig(file: string): AgentConfig {
  const text = new ConfigText(file, readFileSync(file));
  const config = text.check(AgentConfig);
  for (const [name, written] of Object.entries(config.mcpServers)) {
    const server = mapStrings(written, (value) =>
      value.replaceAll(/\$\{(credential\.[\w.-]+|person\.id)\}/g, (_, variable: string) => placeholder(variable)),
    );
    if (!('url' in server)) server.cwd = resolve(dirname(file), server.cwd ?? '.');
    if (server.isolation === 'shared' && isPersonal(server)) {
      throw text.failure(['mcpServers', name, 'isolation'], 'a shared server cannot use personal variables.');
    }
    config.mcpServers[name] = server;
  }
  for (const [name, path] of Object.entries(config.modules)) config.modules[name] = resolve(dirname(file), path);
  return config;
}
