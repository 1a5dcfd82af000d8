import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { followMerge } from '../../core/users/merged-keys';
import { failedItem } from '../shared/errors';
import { openWiredMemory } from '../shared/memory/scope-input';
import { oneOf } from '../shared/parameters';
import { runReportingExistence } from './absent';
import { operation } from './operation-property';
import { OPERATIONS } from './operations';
import { Request } from './request';

export async function execute(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const names = operation.options.map(({ value }) => value);
	const name = oneOf(ctx.getNodeParameter('operation', 0), 'Operation', names);
	const results: INodeExecutionData[] = [];
	for (const item of ctx.getInputData().keys()) {
		try {
			const wired = await openWiredMemory(ctx, item);
			const { scope } = wired;
			// Erase User follows a merge by itself, so that it can be repeated with the same key.
			if (scope.user && name !== 'eraseUser') await followMerge(scope, scope.user);
			const output = await runReportingExistence(
				name,
				new Request(ctx, item, wired),
				OPERATIONS[name],
			);
			for (const json of [output].flat() as IDataObject[])
				results.push({ json, pairedItem: { item } });
		} catch (error) {
			results.push(failedItem(ctx, error, item));
		}
	}
	return [results];
}
