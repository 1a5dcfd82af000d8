// Runs inside n8n. It times all that an agent waits for in its memory node.
const { writeFileSync } = require('node:fs');

/** The same node under another name, which writes each turn's times to a file. */
exports.timed = (Node, name, file) =>
	class extends Node {
		description = { ...new Node().description, name };

		async supplyData(itemIndex) {
			const times = { setUp: 0, load: 0, save: 0 };
			const timing =
				(step, work) =>
				async (...values) => {
					const start = performance.now();
					const result = await work?.(...values);
					times[step] += performance.now() - start;
					return result;
				};
			const supply = timing('setUp', Node.prototype.supplyData.bind(this));
			const { response, closeFunction } = await supply(itemIndex);
			response.loadMemoryVariables = timing('load', response.loadMemoryVariables.bind(response));
			response.saveContext = timing('save', response.saveContext.bind(response));
			const close = async () => {
				await timing('save', closeFunction)();
				writeFileSync(file, JSON.stringify(times));
			};
			return { response, closeFunction: close };
		}
	};
