export default ({ z, query }) => ({
  echo: query({ description: 'Echoes.', input: z.object({ text: z.string() }), run: ({ text }) => text }),
});
