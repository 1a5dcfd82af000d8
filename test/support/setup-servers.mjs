import { requireAllPrograms } from '../../scripts/lib/programs.mjs';
import { startPostgres, startRedis } from '../../scripts/lib/servers.mjs';

export default async function ({ provide }) {
	await requireAllPrograms();
	const [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
	provide('postgres', postgres.config);
	provide('redis', redis.config);
	return () => Promise.all([postgres.stop(), redis.stop()]);
}
