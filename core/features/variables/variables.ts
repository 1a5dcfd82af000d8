import type { Runtime } from '../../runtime/runtime';
import type { StoredVariable, VariableBag } from '../../storage/variables';
import { MemoryError } from '../../util/errors';
import {
	checkCount,
	checkFileSize,
	checkName,
	checkValueSize,
	lifetimeOf,
	type MaxTtl,
} from './limits';
import { updateVariables } from './update';
import { add, toNumber, toType, type ValueType } from './values';

export interface FileValue {
	bytes: Buffer;
	fileName?: string;
	mimeType: string;
}

export type Assignment = { name: string; ttlSeconds: number } & (
	{ type: 'file'; value: FileValue } | { type: Exclude<ValueType, 'file'>; value: unknown }
);

export interface Variable {
	name: string;
	type: ValueType;
	/** For a file: its name, MIME type and size. */
	value: unknown;
	file?: Buffer;
	expiresAt?: number;
}

function encode({ name, type, value, file, expiresAt }: Variable): StoredVariable {
	return { name, data: JSON.stringify({ type, value }), file, expiresAt };
}

export function decodeVariable({ data, ...stored }: StoredVariable): Variable {
	return { ...stored, ...(JSON.parse(data) as Pick<Variable, 'type' | 'value'>) };
}

/** The variables of one key in one scope. A refusal leaves them as they were. */
export class Variables {
	constructor(
		private readonly runtime: Runtime,
		private readonly bag: VariableBag,
		private readonly maxTtl: MaxTtl = {},
	) {}

	async get(name: string): Promise<Variable | undefined> {
		checkName(name);
		const { variables } = await this.bag.read({ names: [name], withFiles: true });
		return variables.map(decodeVariable)[0];
	}

	/** By name, and without the bytes of files. */
	async getAll(): Promise<Variable[]> {
		const { variables } = await this.bag.read({});
		return variables.map(decodeVariable).sort((a, b) => (a.name < b.name ? -1 : 1));
	}

	/** Sets all of them or none. */
	async set(assignments: Assignment[]): Promise<Variable[]> {
		checkCount(assignments.length);
		const accepted = assignments.map((assignment) => this.accept(assignment));
		const names = accepted.map(({ name }) => name);
		const repeated = names.find((name, index) => names.indexOf(name) !== index);
		if (repeated) {
			throw new MemoryError(`"${repeated}" is set twice in one step`, 'Remove one of the two.');
		}
		return await updateVariables(
			this.runtime,
			this.bag,
			names,
			({ count, variables: existing, now }) => {
				checkCount(count - existing.length + names.length);
				const variables = accepted.map(({ lifetime, ...variable }) => ({
					...variable,
					expiresAt: lifetime && now + lifetime,
				}));
				return { put: variables.map(encode), remove: [], result: variables };
			},
		);
	}

	/** A missing variable counts as 0. Without a TTL, an existing one keeps its expiry. */
	async increment(name: string, by: unknown, ttlSeconds: number): Promise<Variable> {
		checkName(name);
		const amount = toNumber(by);
		const lifetime = lifetimeOf(name, ttlSeconds, undefined);
		return await updateVariables(this.runtime, this.bag, [name], ({ count, variables, now }) => {
			const [old] = variables.map(decodeVariable);
			if (old && old.type !== 'number') {
				throw new MemoryError(
					`"${name}" holds a ${old.type} value, which cannot be incremented`,
					'Set it with the type Number first. Nothing was changed.',
				);
			}
			if (!old) checkCount(count + 1);
			const result: Variable = {
				name,
				type: 'number',
				value: add(Number(old?.value ?? 0), amount),
				expiresAt: lifetime ? now + lifetime : old?.expiresAt,
			};
			return { put: [encode(result)], remove: [], result };
		});
	}

	/** Returns whether there was such a variable. */
	async delete(name: string): Promise<boolean> {
		checkName(name);
		return await updateVariables(this.runtime, this.bag, [name], ({ variables }) => {
			const found = variables.length > 0;
			return { put: [], remove: found ? [name] : [], result: found };
		});
	}

	async clear(): Promise<void> {
		await this.bag.clear();
	}

	private accept(assignment: Assignment): Variable & { lifetime?: number } {
		const { name, type, ttlSeconds } = assignment;
		checkName(name);
		const lifetime = lifetimeOf(name, ttlSeconds, this.maxTtl[type]);
		if (assignment.type === 'file') {
			const { bytes, fileName, mimeType } = assignment.value;
			checkFileSize(name, bytes.length);
			const value = { fileName, mimeType, size: bytes.length };
			return { name, type, value, file: bytes, lifetime };
		}
		checkValueSize(name, assignment.value);
		return { name, type, value: toType(assignment.value, assignment.type), lifetime };
	}
}
