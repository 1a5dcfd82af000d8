const open = [];

export const closeAll = () =>
	Promise.all(open.splice(0).map((thing) => (thing.close ?? thing.stop)?.()));

/** Closes or stops it when the file's tests are over. */
export function closing(thing) {
	open.push(thing);
	return thing;
}
