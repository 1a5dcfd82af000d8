// Two workflows on one table may serve different businesses, in which the same User Key is not the same
// person. So what an agent stores about a user carries its workflow's ID, and other workflows' models
// do not get it.
import type { StoreScope } from '../scope/scope';

export interface FromWorkflow {
	/** Missing for what the owner stored, and for data from before 0.3.0. Every workflow may use those. */
	workflow?: string;
}

/** Whether this memory's models are limited to what is shared and what its own workflow stored. */
export function keepsWorkflowsApart({ workflow, sharesUsers }: StoreScope): boolean {
	return workflow !== undefined && !sharesUsers;
}

export function isWithheld(scope: StoreScope, { workflow }: FromWorkflow): boolean {
	return keepsWorkflowsApart(scope) && workflow !== undefined && workflow !== scope.workflow;
}

export function warnOfWithheld({ observer }: StoreScope): void {
	observer.warn(
		"Another workflow's agent has stored something under this User Key, and the model was not given it. If the key is the same person in both workflows, turn on Share Users With Other Workflows. If it is not, give this memory a Namespace of its own.",
	);
}
