/* The second half of `npm run build`: turns web/ into the three files that the gateway serves. */
import { readFile, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';
import { GATE } from '../broker/pages/logo.ts';
import { DESIGN_TOKENS } from '../broker/pages/stylesheet.ts';

const OUT = 'dist/gateway/console/assets';

const preactLicence = await readFile('node_modules/preact/LICENSE', 'utf8');

await build({
  entryPoints: { app: 'gateway/console/web/main.tsx' },
  outdir: OUT,
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  banner: { js: `/*! Includes Preact.\n\n${preactLicence}*/`, css: DESIGN_TOKENS },
});

await writeFile(
  `${OUT}/icon.svg`,
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><path fill="#2f9478" d="${GATE}"/></svg>`,
);
