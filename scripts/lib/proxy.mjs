import { connect, createServer } from 'node:net';

import { listen, LOOPBACK } from './processes.mjs';

/** Stands between a store and its server, to count round trips or break one at a chosen moment. */
export async function startProxy(config) {
	const sockets = new Set();
	let trap;
	const proxy = {
		silent: false,
		/** New connections are closed at once. */
		isDown: false,
		roundTrips: 0,
		/** The longest chain of requests of which each was sent after the answer to the one before. */
		depth: 0,
		/** Holds each answer back, so that requests that run side by side are all sent before it arrives. */
		latencyMs: 0,
		bytesRead: 0,
		/** The server runs the next request with this text, and its answer is lost. */
		loseAnswerTo: (text) => (trap = { text, kind: 'lose' }),
		/** The next request with this text is held back, and reaches the server on `deliver()`. */
		delay: (text) => (trap = { text, kind: 'delay' }),
		isArmed: () => !!trap,
		cutAll: () => sockets.forEach((socket) => socket.destroy()),
		stop: () => (proxy.cutAll(), server.close()),
	};
	const server = createServer({ noDelay: true }, (client) => {
		if (proxy.isDown) return void client.destroy();
		const upstream = connect(config.port, LOOPBACK).setNoDelay();
		const closed = new Promise((resolve) => upstream.once('close', resolve));
		let sprung;
		let answered = true;
		let requestDepth = 0;
		for (const socket of [client, upstream]) sockets.add(socket.on('error', () => {}));
		client.on('data', (data) => {
			if (answered) proxy.roundTrips++;
			answered = false;
			requestDepth = proxy.depth + 1;
			if (proxy.silent) return;
			if (trap && data.includes(trap.text)) [sprung, trap] = [trap.kind, undefined];
			if (sprung !== 'delay') return upstream.write(data);
			// Postgres ends a connection that is left inside a transaction, and then nothing answers.
			proxy.deliver = () =>
				Promise.race([
					closed,
					new Promise((resolve) => upstream.once('data', resolve).write(data)),
				]);
			client.destroy();
		});
		upstream.on('data', (data) => {
			answered = true;
			proxy.bytesRead += data.length;
			if (sprung) return client.destroy();
			const depth = requestDepth;
			const answer = () => {
				proxy.depth = Math.max(proxy.depth, depth);
				client.write(data);
			};
			if (proxy.latencyMs > 0) setTimeout(answer, proxy.latencyMs);
			else answer();
		});
		client.on('close', () => sprung === 'delay' || upstream.destroy());
		upstream.on('close', () => client.destroy());
	});
	proxy.config = { ...config, port: await listen(server) };
	return proxy;
}
