import { MemoryError } from '../../util/errors';

const CLOSING_QUOTE: Record<string, string> = { '"': '"', "'": "'", '`': '`', '“': '”', '‘': '’' };
const INVISIBLE = /[\u200B-\u200D\uFEFF]/g;

/** A line break, a comment or the next `NAME=`. A one-line field turns line breaks into spaces. */
const NEXT_STATEMENT = /(?<![,\s])\s*[\r\n]|\s#\s|\s(?:export\s+)?[A-Z][A-Z\d_]*=/;

/** The URLs in what dashboards show: a URL alone, in quotes, after `NAME=`, or in a command. */
function urlsIn(pasted: string, schemes: RegExp): string[] {
	const text = pasted.replace(INVISIBLE, '');
	const starts = text.matchAll(new RegExp(`(?:${schemes.source})://`, 'gi'));
	return [...starts].map(({ index = 0 }) => {
		const [statement = ''] = text.slice(index).split(NEXT_STATEMENT, 1);
		const quote = CLOSING_QUOTE[text.charAt(index - 1)];
		const end = quote ? statement.search(new RegExp(`${quote}(?=[\\s;,)]|\\w+=|$)`)) : -1;
		return (end < 0 ? statement : statement.slice(0, end)).trim();
	});
}

/**
 * Splits what follows `scheme://` at the @ that ends the password. No URL parser can do that,
 * because people paste passwords with an unescaped @, / or #.
 */
function splitAtLogin(text: string): { login: string; address: string } {
	// An @ in the query, as in ?user=me@example.com, ends nothing.
	const hasNoLogin = /^[^@:?]*(:\d+)?(\/[^@]*)?\?\w+=/.test(text);
	const [beforeQuery = ''] = /^[^@]*@.*?(?=\?\w+=|$)/s.exec(text) ?? [];
	const at = hasNoLogin ? -1 : beforeQuery.lastIndexOf('@');
	const [address = ''] = text
		.slice(at + 1)
		.replace(/\s*,\s*/g, ',')
		.trim()
		.split(/[\s'"`‘’“”;>]/, 1);
	return { login: text.slice(0, Math.max(at, 0)), address };
}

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

interface UrlForm {
	schemes: RegExp;
	defaultPort: number;
	example: string;
}

function theOneUrlIn(pasted: string, { schemes, example }: UrlForm): string {
	const [url, ...others] = urlsIn(pasted, schemes);
	if (!url) throw badUrl('does not start with a known scheme', example);
	if (others.length > 0) {
		throw new MemoryError(
			'The connection URL field holds more than one URL',
			'Keep only the one to connect to. Of DATABASE_URL and DIRECT_URL, keep DATABASE_URL.',
		);
	}
	return url;
}

/** A URL has one host, so each host of a list is parsed with the path and the query by itself. */
function parseAddress(address: string, { defaultPort, example }: UrlForm) {
	const [hostList = ''] = address.split(/[/?]/, 1);
	const rest = address.slice(hostList.length).replaceAll('#', '%23');
	const parse = (hostAndPort: string) => {
		const text = `db://${hostAndPort}${rest}`;
		if (!/^[\w.:[\]-]+$/.test(hostAndPort) || !URL.canParse(text))
			throw badUrl('has no valid host and port', example);
		return new URL(text);
	};
	const hostOf = ({ hostname, port }: URL): Host => ({
		host: hostname.replace(/^\[|\]$/g, ''),
		port: Number(port || defaultPort),
	});
	const [first = '', ...others] = hostList.split(',');
	const url = parse(first);
	return {
		hosts: [hostOf(url), ...others.map(parse).map(hostOf)] satisfies ConnectionUrl['hosts'],
		path: decode(url.pathname.replace(/^\/|\/$/g, '')),
		query: url.searchParams,
	};
}

export function parseConnectionUrl(pasted: string, form: UrlForm): ConnectionUrl {
	const [scheme = '', ...rest] = theOneUrlIn(pasted, form).split('://');
	const { login, address } = splitAtLogin(rest.join('://'));
	const [user = '', ...passwordParts] = login.split(':');
	const password = passwordParts.join(':');
	if (/^(\[|<).*password.*(\]|>)$|^\*{3,}$/i.test(password)) {
		throw badUrl('still has a placeholder where the password belongs', form.example);
	}
	return {
		scheme: scheme.toLowerCase(),
		user: decode(user),
		password: decode(password),
		...parseAddress(address, form),
	};
}
