import { figure, ms } from './report.mjs';

const [WIDTH, HEIGHT] = [900, 400];
const [LEFT, RIGHT, TOP, BOTTOM] = [80, 560, 56, 340];
const LABEL_GAP = 18;

const text = (x, y, content, attributes = '') =>
	`<text x="${x}" y="${y.toFixed(1)}" ${attributes}>${content}</text>`;

/** Lines of ms over a few steps, on a log scale. Each series is { name, values, colour, dashed }. */
export function lineChart({ title, xLabel, steps, series }) {
	const values = series.flatMap((line) => line.values);
	const [low, high] = [Math.min(...values) / 1.4, Math.max(...values) * 1.2];
	const x = (step) => LEFT + (step * (RIGHT - LEFT)) / (steps.length - 1);
	const y = (value) => BOTTOM - (Math.log(value / low) / Math.log(high / low)) * (BOTTOM - TOP);
	const grid = [1, 10, 100, 1000, 10_000]
		.flatMap((decade) => [decade, decade * 2, decade * 5])
		.filter((tick) => tick > low && tick < high)
		.flatMap((tick) => [
			`<path d="M${LEFT} ${y(tick).toFixed(1)}H${RIGHT}" stroke="#e3e3e3"/>`,
			text(LEFT - 10, y(tick) + 4, ms(tick), 'text-anchor="end"'),
		]);
	let labelY = 0;
	const lines = series
		.toSorted((a, b) => b.values.at(-1) - a.values.at(-1))
		.flatMap(({ name, values, colour, dashed }) => {
			const points = values.map((value, step) => `${x(step)},${y(value).toFixed(1)}`).join(' ');
			labelY = Math.max(y(values.at(-1)) - 6, labelY + LABEL_GAP);
			return [
				`<polyline points="${points}" fill="none" stroke="${colour}" stroke-width="2.5" stroke-dasharray="${dashed ? '6 4' : 'none'}"/>`,
				text(RIGHT + 12, labelY, `${name}: ${ms(values.at(-1))}`, `fill="${colour}"`),
			];
		});
	return [
		`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13" fill="#333">`,
		`<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
		text(20, 30, title, 'font-size="16" font-weight="bold"'),
		...grid,
		...steps.map((step, index) =>
			text(x(index), BOTTOM + 20, figure(step), 'text-anchor="middle"'),
		),
		text((LEFT + RIGHT) / 2, BOTTOM + 44, xLabel, 'text-anchor="middle"'),
		...lines,
		'</svg>\n',
	].join('\n');
}
