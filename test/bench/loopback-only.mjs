/* Preloaded into supergateway, which calls `listen(port, callback)` and has no option for the address. */
import { Server } from 'node:http';
import { Server as NetServer } from 'node:net';

Server.prototype.listen = function (port, onListening) {
  return NetServer.prototype.listen.call(this, port, '127.0.0.1', onListening);
};
