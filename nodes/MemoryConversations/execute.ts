import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { followMerge } from '../../core/users/merged-keys';
import { failedItem } from '../shared/errors';
import { wiredMemory } from '../shared/memory/scope-input';
import { oneOf } from '../shared/parameters';
import { tellingIfAbsent } from './absent';
import { operation } from './operation-property';
import { OPERATIONS } from './operations';
import { Request } from './request';

export async function execute(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const names = operation.options.map(({ value }) => value);
	const name = oneOf(ctx.getNodeParameter('operation', 0), 'Operation', names);
	const results: INodeExecutionData[] = [];
	for (const item of ctx.getInputData().keys()) {
		try {
			const wired = await wiredMemory(ctx, item);
			const { scope } = wired;
			// An erasure finds the person itself, so that it can be run again under the same key.
			if (scope.user && name !== 'eraseUser') await followMerge(scope, scope.user);
			const output = await tellingIfAbsent(name, new Request(ctx, item, wired), OPERATIONS[name]);
			for (const json of [output].flat() as IDataObject[])
				results.push({ json, pairedItem: { item } });
		} catch (error) {
			results.push(failedItem(ctx, error, item));
		}
	}
	return [results];
}
