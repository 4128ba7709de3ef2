# From the root of the repository: docker build -f ops/deploy/Dockerfile -t postern .

# The full image has the compiler that better-sqlite3 needs where it has no prebuilt binary.
FROM node:24-bookworm AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts && chmod +x dist/ops/postern.js

FROM node:24-bookworm-slim
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN ln -s /app/dist/ops/postern.js /usr/local/bin/postern && install -d -o node -g node -m 0700 /data
# The image's "node", by number so that an orchestrator can tell that it is not root.
USER 1000:1000
WORKDIR /data
ENV NODE_ENV=production POSTERN_DIR=/data POSTERN_HOST=0.0.0.0
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["postern"]
CMD ["gateway", "start"]
