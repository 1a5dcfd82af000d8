import { requireAllPrograms } from '../../scripts/lib/programs.mjs';
import { startPostgres, startRedis } from '../../scripts/lib/servers.mjs';

export default async function ({ provide }) {
	await requireAllPrograms();
	// No test crashes this server, so it need not wait for the disk.
	const settings = { fsync: 'off', full_page_writes: 'off' };
	const [postgres, redis] = await Promise.all([startPostgres({ settings }), startRedis()]);
	provide('postgres', postgres.config);
	provide('redis', redis.config);
	return () => Promise.all([postgres.stop(), redis.stop()]);
}
