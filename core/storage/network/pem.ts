import { X509Certificate } from 'node:crypto';

import { MemoryError } from '../../util/errors';

const PEM_BLOCK = /-----BEGIN ([A-Z0-9 ]+)-----([^]*?)-----END \1-----/g;

/** Restores the line breaks that pasting into a form turns into spaces or "\n". */
export function tidyPem(pasted: string): string {
	const blocks = [...pasted.replace(/\\[rn]/g, '\n').matchAll(PEM_BLOCK)];
	return blocks
		.map(([, label, body = '']) => {
			const header = /(Proc-Type|DEK-Info):\s*(\S+)/g;
			const headers = [...body.matchAll(header)].map(([, name, value]) => `${name}: ${value}\n`);
			const lines =
				body
					.replace(header, '')
					.replace(/\s/g, '')
					.match(/.{1,64}/g) ?? [];
			const head = headers.length > 0 ? `${headers.join('')}\n` : '';
			return `-----BEGIN ${label}-----\n${head}${lines.join('\n')}\n-----END ${label}-----\n`;
		})
		.join('');
}

export function readCaCertificate(pasted: string | undefined): string | undefined {
	if (!pasted?.trim()) return undefined;
	const pem = tidyPem(pasted);
	try {
		new X509Certificate(pem);
	} catch {
		throw new MemoryError(
			'The CA Certificate in the credential is not a certificate',
			'Paste the whole file, from -----BEGIN CERTIFICATE----- to -----END CERTIFICATE-----.',
		);
	}
	return pem;
}
