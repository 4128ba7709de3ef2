openapi: 3.1.0
info: { title: Notes, version: '1' }
paths:
  /notes:
    get:
      operationId: list
      summary: Lists the notes, each with who wrote it.
    post:
      operationId: add
      summary: Adds a note.
      requestBody:
        required: true
        content:
          text/plain: { schema: { type: string } }
