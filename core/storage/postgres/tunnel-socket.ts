import { Duplex } from 'node:stream';

import type { Tunnel } from './config';

/** Lets pg talk through a tunnel's channel as through a socket, with no local port to guard. */
export class TunnelSocket extends Duplex {
	private channel?: Duplex;

	constructor(private readonly tunnel: Tunnel) {
		super({ allowHalfOpen: false });
	}

	connect(port: number, host: string): void {
		this.tunnel.open(host, port).then(
			(channel) => {
				if (this.destroyed) return void channel.destroy();
				this.channel = channel;
				channel.on('data', (data: Buffer) => this.push(data) || channel.pause());
				channel.on('end', () => this.push(null));
				channel.on('close', () => this.push(null));
				channel.on('error', (error) => this.destroy(error));
				channel.resume();
				this.emit('connect');
			},
			(error: Error) => this.destroy(error),
		);
	}

	override _read(): void {
		this.channel?.resume();
	}

	override _write(data: Buffer, _encoding: string, done: (error?: Error | null) => void): void {
		if (this.channel) this.channel.write(data, done);
		else done(new Error('Connection terminated'));
	}

	override _final(done: () => void): void {
		this.channel?.end();
		done();
	}

	override _destroy(error: Error | null, done: (error: Error | null) => void): void {
		this.channel?.destroy();
		done(error);
	}

	// pg calls these socket methods, which mean nothing to a channel.
	setNoDelay(): void {}
	setKeepAlive(): void {}
	ref(): void {}
	unref(): void {}
}
