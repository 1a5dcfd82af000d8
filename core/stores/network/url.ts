import { MemoryError } from '../../errors';

export interface Host {
	host: string;
	port: number;
}

export interface ConnectionUrl {
	scheme: string;
	user: string;
	password: string;
	hosts: [Host, ...Host[]];
	path: string;
	query: URLSearchParams;
}

/** Never quotes the URL, which holds a password. */
export function badUrl(problem: string, example: string): MemoryError {
	return new MemoryError(`The connection URL ${problem}`, `It should look like ${example}`);
}

/** A password may be pasted as it is, and then a stray % is only a %. */
function decode(text: string): string {
	try {
		return decodeURIComponent(text);
	} catch {
		return text;
	}
}

/** Takes the URL out of what dashboards show: quotes, `NAME=`, or a whole command line. */
function extract(pasted: string, schemes: RegExp): [scheme: string, rest: string] | undefined {
	const text = pasted.replace(/[\u200B-\u200D\uFEFF]/g, '').trim();
	const found = new RegExp(`(${schemes.source})://`, 'i').exec(text);
	if (!found?.[1]) return undefined;
	return [found[1].toLowerCase(), text.slice(found.index + found[0].length)];
}

/** WHATWG's URL takes neither a list of hosts nor a password with an unescaped # or /. */
export function parseConnectionUrl(
	pasted: string,
	form: { schemes: RegExp; defaultPort: number; example: string },
): ConnectionUrl {
	const [scheme, rest] = extract(pasted, form.schemes) ?? [];
	if (!scheme || rest === undefined)
		throw badUrl('does not start with a known scheme', form.example);

	// An @ in the query, as in ?user=me@example.com, does not end the password.
	const query = /\?\w+=/.exec(rest.slice(rest.indexOf('@') + 1));
	const queryStart = query ? rest.indexOf('@') + 1 + query.index : rest.length;
	const at = /^[^@:]*(:\d+)?\/[^@]*\?\w+=/.test(rest) ? -1 : rest.lastIndexOf('@', queryStart);
	const [user = '', ...passwordParts] = rest.slice(0, Math.max(at, 0)).split(':');
	const password = passwordParts.join(':');
	if (/^(\[|<).*password.*(\]|>)$|^\*{3,}$/i.test(password)) {
		throw badUrl('still has a placeholder where the password belongs', form.example);
	}

	const address = rest
		.slice(at + 1)
		.replace(/\s*,\s*/g, ',')
		.trim()
		.split(/[\s'"`‘’“”;>]/)[0];
	const [, hostList = '', path = '', search = ''] =
		/^([^/?]*)\/?([^?]*)\??(.*)$/.exec(address ?? '') ?? [];
	const [first, ...others] = hostList.split(',').map((item): Host => {
		const [, ipv6, name, port] =
			/^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i.exec(item) ?? [];
		const host = ipv6 ?? name;
		if (!host || Number(port) > 65535) throw badUrl('has no valid host and port', form.example);
		return { host, port: Number(port ?? form.defaultPort) };
	});
	if (!first) throw badUrl('has no host', form.example);
	return {
		scheme,
		user: decode(user),
		password: decode(password),
		hosts: [first, ...others],
		path: decode(path.replace(/\/$/, '')),
		query: new URLSearchParams(search),
	};
}
