import { parse } from 'flatted';

import { waitFor } from './processes.mjs';

function post(url, body, options = {}) {
	const headers = { 'content-type': 'application/json', ...options.headers };
	return fetch(url, { method: 'POST', body: JSON.stringify(body), ...options, headers });
}

/** The REST interface that n8n's editor uses. */
export class N8nApi {
	constructor(url, cookie) {
		this.url = url;
		this.cookie = cookie;
	}

	static async setUp(url, owner) {
		const response = await post(`${url}/rest/owner/setup`, {
			...owner,
			firstName: 'Demo',
			lastName: 'Owner',
		});
		if (!response.ok) throw new Error(`n8n refused the owner: ${await response.text()}`);
		return new N8nApi(url, response.headers.getSetCookie()[0].split(';')[0]);
	}

	async rest(method, path, body) {
		const response = await post(`${this.url}/rest/${path}`, body, {
			method,
			headers: { cookie: this.cookie },
		});
		if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
		return (await response.json()).data;
	}

	/** Gives the `credentials` of a node that uses it. */
	async credential(type, data, name = type) {
		const { id } = await this.rest('POST', 'credentials', { name, type, data });
		return { [type]: { id, name } };
	}

	async credentialFields(type) {
		const headers = { cookie: this.cookie };
		const types = await (await fetch(`${this.url}/types/credentials.json`, { headers })).json();
		return types.find(({ name }) => name === type).properties.map(({ name }) => name);
	}

	create(workflow) {
		return this.rest('POST', 'workflows', { settings: { executionOrder: 'v1' }, ...workflow });
	}

	async publish(workflow) {
		const { id, versionId } = await this.create(workflow);
		await this.rest('POST', `workflows/${id}/activate`, { versionId });
		return id;
	}

	/** Waits out the moment that n8n takes to register a new webhook. */
	async webhook(path, body, options) {
		const send = async () => {
			const response = await post(`${this.url}/webhook/${path}`, body, options);
			const text = await response.text();
			return response.status !== 404 && { status: response.status, text };
		};
		return (await send()) || (await waitFor(`the webhook ${path}`, send));
	}

	async executions(workflowId, limit = 100) {
		const filter = encodeURIComponent(JSON.stringify({ workflowId }));
		return (await this.rest('GET', `executions?limit=${limit}&filter=${filter}`)).results;
	}

	/** What a response that is no success stands for, also when other executions ran beside it. */
	async failure(workflowId, { status, text }) {
		const failed = async () =>
			(await this.executions(workflowId)).find((execution) => execution.status === 'error');
		const { id } = await waitFor(`the execution behind ${status} ${text}`, failed);
		return new Error(JSON.stringify((await this.execution(id)).error));
	}

	/** The workflow's latest execution, once it has been saved. */
	async lastExecution(workflowId) {
		const { id } = await waitFor('the execution to end', async () => {
			const [latest] = (await this.executions(workflowId)).sort((a, b) => b.id - a.id);
			return !['new', 'running'].includes(latest.status) && latest;
		});
		return await this.execution(id);
	}

	/** Lets a workflow's execution go on from a Wait node that resumes on a webhook. */
	async resume(workflowId) {
		const isWaiting = ({ status }) => status === 'waiting';
		const { id } = await waitFor('a wait', async () =>
			(await this.executions(workflowId)).find(isWaiting),
		);
		const { resumeToken } = parse((await this.execution(id)).text);
		const response = await fetch(`${this.url}/webhook-waiting/${id}?signature=${resumeToken}`);
		if (!response.ok) throw new Error(`n8n did not resume: ${await response.text()}`);
	}

	async execution(id) {
		const { data, status } = await this.rest('GET', `executions/${id}`);
		return { id, status, text: data, ...parse(data).resultData };
	}
}
