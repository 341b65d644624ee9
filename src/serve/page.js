'use strict';
// Text from hosts is untrusted, so it is only ever inserted as text nodes, never as HTML.
// The server applies the filter, so that the page and the command line agree on what is free.

const REFRESH_MS = 2000;
const TIMEOUT_MS = 8000;
const STALE_MS = 15000;

const byId = (id) => document.getElementById(id);
const form = byId('filter');
let latest = null; // the document being shown, and its time by this browser's clock
let trouble = '';
let lastAsked = 0;
let drawn = '';

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const figure = (value, unit) => (value === null ? '?' : value + unit);
const gibibytes = (mib, round = Math.floor) => (mib === null ? '?' : String(round(mib / 1024)));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const clockTime = (time) => new Date(time).toLocaleString([], { weekday: 'short', hour: '2-digit', minute: '2-digit' });

function duration(ms) {
  const seconds = Math.max(Math.round(ms / 1000), 0);
  if (seconds < 90) return `${seconds} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

function bar(title, part, whole, text) {
  const fill = element('i', '');
  fill.style.width = part !== null && whole ? `${Math.min(100 * part / whole, 100)}%` : '0';
  const node = element('div', 'bar', fill, element('span', '', text));
  node.title = title;
  return node;
}

function sshCommand(name) {
  const [, user = '', host, port] = /^(?:ssh:\/\/)?(.*@)?(\[.*\]|[^:]*(?=:\d+$)|.*)(?::(\d+))?$/.exec(name);
  return `ssh ${port ? `-p ${port} ` : ''}${user}${host.replace(/[[\]]/g, '')}`;
}

async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Browsers offer no navigator.clipboard to a page served over plain HTTP by another machine.
  const field = element('textarea', '', text);
  document.body.append(field);
  field.select();
  const copied = document.execCommand('copy');
  field.remove();
  if (!copied) throw new Error('not copied');
}

let justCopied = { name: '', label: '', until: 0 };

function copyButton(name) {
  const fresh = justCopied.name === name && Date.now() < justCopied.until;
  const button = element('button', '', fresh ? justCopied.label : 'Copy ssh');
  button.title = sshCommand(name);
  button.addEventListener('click', async () => {
    const label = await copy(button.title).then(() => 'Copied', () => button.title);
    justCopied = { name, label, until: Date.now() + 2 * REFRESH_MS };
    button.textContent = label;
  });
  return button;
}

function deviceRow(index, device, load, processes) {
  const working = processes.filter((process) => !process.desktop);
  const users = [...new Set(working.map((process) => process.user || 'unknown'))].join(', ');
  const state = device.claimed_by && device.state === 'claimed' ? `claimed by ${device.claimed_by}` : device.state;
  const who = element('span', device.state, device.state === 'busy' && users ? users : state);
  who.title = [device.reason, ...working.map((process) => `${process.name} (${process.pid})`)].filter(Boolean).join('\n');
  const memory = `${gibibytes(device.memory_used_mib)} / ${gibibytes(device.memory_total_mib, Math.round)} GB`;
  return element('div', 'row', element('span', 'faint', index),
    bar('Memory', device.memory_used_mib, device.memory_total_mib, memory),
    bar('Utilisation', load, 100, figure(load, ' %')), who);
}

// Beside NVIDIA GPUs, whose indices it repeats, an AMD GPU is called "amd0".
const gpuLabel = (gpu) => `${gpu.mixed_host && gpu.vendor !== 'nvidia' ? gpu.vendor : ''}${gpu.index}`;

function gpuRows(gpu) {
  if (gpu.mig_devices.length === 0) return [deviceRow(gpuLabel(gpu), gpu, gpu.utilization_percent, gpu.processes)];
  return gpu.mig_devices.map((instance) =>
    deviceRow(`${gpu.index}.${instance.index}`, instance, null, gpu.processes.filter((process) => process.gi === instance.gi)));
}

function claimNote(claim, now) {
  const booked = Date.parse(claim.start) > now ? ` from ${clockTime(claim.start)}` : '';
  const until = claim.kind === 'job' ? 'for a job' : `until ${clockTime(claim.end)}`;
  return element('p', 'note claimed',
    `${claim.user} holds GPU ${claim.indices.join(', ')}${booked} ${until}${claim.note ? `: ${claim.note}` : ''}`);
}

function card(entry, free, total, ...content) {
  const count = element('span', free > 0 ? 'count free' : 'count', total > 0 ? `${free} of ${total} free` : '');
  const heading = element('div', 'heading', element('h3', '', entry.name), count);
  if (entry.source === 'ssh') heading.append(copyButton(entry.name));
  return element('article', '', heading, ...content, ...entry.warnings.map((text) => element('p', 'note error', text)));
}

function hostCard(host, now) {
  if (host.gpus.length === 0) {
    const seen = host.last_seen ? `Last seen ${clockTime(host.last_seen.updated)}, with ${host.last_seen.free_gpus} free.` : '';
    return card(host, 0, 0, element('p', host.error ? 'note error' : 'faint', host.error ? `${host.status}: ${host.error}` : 'Not heard from yet'),
      element('p', 'faint', seen));
  }
  const models = [...new Set(host.gpus.filter((gpu) => !gpu.faulty).map((gpu) => gpu.name))].join(', ');
  return card(host, host.free_gpus, host.gpus.length, element('p', 'faint', models), ...host.gpus.flatMap(gpuRows),
    ...host.claims.filter((claim) => !claim.tentative).map((claim) => claimNote(claim, now)));
}

function partitionRows(partition) {
  const used = (free, total) => (free === null ? null : total - free);
  const { gpus_free: gpus, cpus_free: cpus, memory_free_mib: memory } = partition;
  const unknown = partition.gpus_unknown > 0 ? `, ${partition.gpus_unknown} unknown` : '';
  return [
    element('p', 'note', element('b', '', partition.name),
      ` ${partition.models.join(', ')} · ${figure(partition.pending_gpu_jobs, ' pending')}${unknown}`),
    element('div', 'row partition',
      bar('GPUs', used(gpus, partition.gpus_total), partition.gpus_total, `${gpus} GPUs free`),
      bar('CPUs', used(cpus, partition.cpus_total), partition.cpus_total, figure(cpus, ' CPUs free')),
      bar('Memory', used(memory, partition.memory_total_mib), partition.memory_total_mib, `${gibibytes(memory)} GB free`)),
  ];
}

function clusterCard(cluster, nodes) {
  const total = sum(nodes.filter((node) => node.slurm.cluster === cluster.name).map((node) => node.gpus.length));
  return card(cluster, cluster.free_gpus, total, ...cluster.partitions.filter((each) => each.gpus_total > 0).flatMap(partitionRows));
}

function draw(status) {
  const now = Date.parse(status.time);
  const hosts = status.hosts.filter((host) => !host.slurm);
  const nodes = status.hosts.filter((host) => host.slurm);
  const cardsOf = (priority) => hosts.filter((host) => host.priority === priority).map((host) => hostCard(host, now));
  const sections = [
    ['High priority', cardsOf('high')],
    ['Low priority', cardsOf('low')],
    ['Slurm', status.clusters.map((cluster) => clusterCard(cluster, nodes))],
  ].filter(([, cards]) => cards.length > 0);
  const fleet = element('div', '', ...sections.flatMap(([title, cards]) => [element('h2', '', title), element('div', 'cards', ...cards)]));
  // Leaving an unchanged page alone keeps the reader's selection and focus.
  if (fleet.innerHTML !== drawn) {
    drawn = fleet.innerHTML;
    byId('fleet').replaceChildren(fleet);
  }
  const free = sum(status.hosts.map((host) => host.free_gpus));
  const fitting = hosts.length + status.clusters.length;
  byId('total').textContent = status.request
    ? `${fitting === 1 ? '1 place has' : `${fitting || 'No'} places have`} ${status.request.description}`
    : `${free} of ${sum(status.hosts.map((host) => host.gpus.length))} GPUs free`;
  document.title = `${byId('total').textContent} · gpufind`;
}

function showAge() {
  const age = latest ? Date.now() - latest.currentAt : 0;
  const old = age > STALE_MS;
  const since = latest ? ` These figures are ${duration(age)} old.` : '';
  if (latest) byId('age').textContent = `Updated ${duration(age)} ago`;
  byId('alert').textContent = trouble || old ? `${trouble || 'No new figures are coming in.'}${since}` : '';
  byId('alert').hidden = !trouble && !old;
  document.body.classList.toggle('stale', Boolean(trouble) || old);
}

function query() {
  const parameters = new URLSearchParams(location.search);
  for (const field of form.elements) {
    const value = field.value.trim();
    // The server reads a bare number as MiB, but someone who types a small number means gigabytes.
    if (value) parameters.set(field.name, field.name === 'memory' && Number(value) < 1000 ? `${value}G` : value);
    else parameters.delete(field.name);
  }
  return String(parameters) ? `?${parameters}` : '';
}

async function load() {
  const abort = new AbortController();
  setTimeout(() => abort.abort(), TIMEOUT_MS);
  // The URL is built from the origin, because fetch refuses a URL that holds a password.
  const address = new URL(`status.json${query()}`, location.origin + location.pathname);
  const response = await fetch(address, { signal: abort.signal });
  if (response.status === 400) return { problem: await response.text() };
  if (!response.ok) return { problem: `The server answers with status ${response.status}.` };
  const status = await response.json();
  const lag = Date.parse(response.headers.get('Date')) - Date.parse(status.time);
  return { status, currentAt: Date.now() - Math.max(lag || 0, 0) };
}

async function refresh() {
  const asked = ++lastAsked;
  const result = await load().catch(() => ({ problem: 'The server does not answer.' }));
  if (asked !== lastAsked) return;
  trouble = result.problem || '';
  if (result.status) {
    latest = result;
    draw(result.status);
  }
  showAge();
  setTimeout(() => asked === lastAsked && refresh(), REFRESH_MS);
}

const given = new URLSearchParams(location.search);
for (const field of form.elements) field.value = given.get(field.name) || '';
form.addEventListener('submit', (event) => event.preventDefault());
form.addEventListener('input', () => {
  history.replaceState(null, '', query() || '.');
  refresh();
});
setInterval(showAge, 1000);
refresh();
