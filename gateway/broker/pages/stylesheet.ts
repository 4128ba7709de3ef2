/** Colours, type and shapes, for everything that Postern shows in a browser. Text on its ground meets WCAG AA. */
export const DESIGN_TOKENS = `
:root {
  color-scheme: light dark;
  --ground: #f4f3ef; --surface: #ffffff; --sunken: #f4f3ef;
  --text: #1c211f; --muted: #59625e; --line: #dedfd9; --control-line: #858d89;
  --accent: #17634f; --accent-hover: #104c3c; --on-accent: #ffffff;
  --danger: #a3261c; --danger-ground: #fdf0ee; --notice: #6b4a00; --notice-ground: #fdf5df;
  --font: system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif;
  --font-code: ui-monospace, 'SF Mono', Menlo, Consolas, monospace;
  --radius: 0.5rem;
}
@media (prefers-color-scheme: dark) {
  :root {
    --ground: #111513; --surface: #1a201d; --sunken: #111513;
    --text: #e9edea; --muted: #a2ada7; --line: #2e3733; --control-line: #6d7973;
    --accent: #6fd0b0; --accent-hover: #92dfc5; --on-accent: #0b231b;
    --danger: #ffaba1; --danger-ground: #371c19; --notice: #f0d086; --notice-ground: #31290f;
  }
}`;

export const STYLESHEET = `${DESIGN_TOKENS}
*, ::before, ::after { box-sizing: border-box; }
body {
  max-width: 30rem; margin: 0 auto; padding: clamp(1.25rem, min(6vw, 9vh), 6rem) 1rem 2rem;
  background: var(--ground); color: var(--text); font: 1rem/1.5 var(--font); overflow-wrap: anywhere;
}
header { display: flex; gap: 0.5rem; align-items: center; margin: 0 0.25rem 1rem; font-weight: 650; }
header svg { color: var(--accent); }
main {
  padding: clamp(1.25rem, 5vw, 2rem); border: 1px solid var(--line); border-radius: calc(var(--radius) * 1.75);
  background: var(--surface);
}
:is(main, form, fieldset) > * + * { margin-top: 1rem; }
:where(h1, h2, p, ul, dl, dd, fieldset) { margin: 0; }
h1 { font-size: 1.5rem; line-height: 1.25; letter-spacing: -0.015em; }
h1 + p { margin-top: 0.5rem; color: var(--muted); }
h2, legend { padding: 0; font-size: 1rem; font-weight: 650; }
strong { color: var(--text); font-weight: 600; }
ul { padding-left: 1.25rem; }
a { color: var(--accent); text-underline-offset: 0.15em; }
code { font: 0.9375em var(--font-code); }
small, .hint { display: block; color: var(--muted); font-size: 0.875rem; font-weight: 400; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }

fieldset { min-width: 0; padding: 0; border: 0; }
fieldset > * + * { margin-top: 0.625rem; }
label { display: block; font-weight: 550; }
input:not([type='checkbox'], [type='radio']) {
  width: 100%; min-height: 2.75rem; margin-top: 0.25rem; padding: 0 0.75rem;
  border: 1px solid var(--control-line); border-radius: var(--radius);
  background: var(--surface); color: inherit; font: inherit;
}
input[readonly]:not([type='checkbox']) { border-color: var(--line); background: var(--sunken); color: var(--muted); }
input + .hint { margin-top: 0.25rem; }
.choice { display: flex; gap: 0.625rem; }
.choice input { flex: none; width: 1.25rem; height: 1.25rem; margin: 0.125rem 0 0; accent-color: var(--accent); }
button, .button {
  display: block; width: 100%; min-height: 2.75rem; padding: 0.5625rem 1rem;
  border: 1px solid transparent; border-radius: var(--radius);
  background: var(--accent); color: var(--on-accent); font: inherit; font-weight: 600;
  text-align: center; text-decoration: none; cursor: pointer;
}
:is(button, .button):hover { background: var(--accent-hover); }
.secondary { border-color: var(--control-line); background: none; color: var(--text); }
.secondary:is(button, .button):hover { background: var(--sunken); }
.actions { display: flex; flex-wrap: wrap; gap: 0.75rem; margin-top: 1.5rem; }
.actions > * { flex: 1 1 8rem; }

.error, .notice { padding: 0.75rem 1rem; border-radius: var(--radius); font-size: 0.9375rem; }
.error, h1 + .error { margin-top: 1rem; background: var(--danger-ground); color: var(--danger); }
.notice, h1 + .notice { margin-top: 1rem; background: var(--notice-ground); color: var(--notice); }
.or { display: flex; gap: 0.75rem; align-items: center; color: var(--muted); font-size: 0.875rem; }
.or::before, .or::after { flex: 1; border-top: 1px solid var(--line); content: ''; }
dl, .copy, .document {
  padding: 0.75rem 1rem; border: 1px solid var(--line); border-radius: var(--radius); background: var(--sunken);
}
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0.375rem 1.25rem; }
dt { color: var(--muted); }
.copy { display: block; -webkit-user-select: all; user-select: all; }
.document { font-size: 0.9375rem; white-space: pre-line; }
`;
