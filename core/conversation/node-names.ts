// Behind a Chat Trigger, conversations are kept under their memory node's name, which can change.
import { defineMetadata } from '../lifecycle/kinds';

/** One name that a node has had. */
export interface NodeName {
	id: string;
	/** Spelled as a namespace. */
	name: string;
	/** Where the node stored its conversations while it had this name. */
	namespace: string;
}

/** For one workflow. The list only grows, because a draft and the published workflow both run. */
export const NodeNames = defineMetadata<NodeName[]>({
	name: 'names',
	home: 'namespace',
	empty: () => [],
});
