// Keeps a page up to date by fetching it again, and sends its buttons' forms without leaving it.
import {drawCharts} from './charts.js';
import {age} from './units.js';

const main = document.querySelector('main');
const offline = document.querySelector('#offline');
const toast = document.querySelector('#toast');
let aimedAt = -Infinity, refreshes = 0, toastTimer = 0;

/** Adds what the server leaves out: ages, charts, and the labels of cells on a phone.
 * @param {HTMLElement} root */
function decorate(root) {
  for (const time of root.querySelectorAll('time')) {
    const date = new Date(time.textContent);
    if (Number.isNaN(date.getTime())) continue;
    time.dateTime = date.toISOString();
    time.title = date.toLocaleString();
    time.textContent = time.closest('.dates')
      ? date.toLocaleString([], {dateStyle: 'medium', timeStyle: 'medium'})
      : age(Date.parse(root.dataset.now) - date.getTime());
  }
  for (const table of root.querySelectorAll('table'))
    for (const cell of table.querySelectorAll('td'))
      cell.dataset.label = table.rows[0].cells[cell.cellIndex].textContent;
  root.querySelectorAll('.charts').forEach(drawCharts);
}

/** Changes only what differs, so that focus, selection and scrolling stay.
 * @param {Node} old
 * @param {Node} fresh */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !(old instanceof Element)) {
    old.replaceWith(fresh);
    return;
  }
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const children = [...fresh.childNodes];
  while (old.childNodes.length > children.length) old.lastChild.remove();
  children.forEach((child, i) => old.childNodes[i] ? patch(old.childNodes[i], child)
                                                   : old.append(child));
}

async function refresh() {
  const mine = ++refreshes;
  try {
    const response = await fetch(location.href, {headers: {Accept: 'text/html'}});
    const text = await response.text();
    if (mine !== refreshes) return;
    if (response.status === 401) return location.reload();
    const page = new DOMParser().parseFromString(text, 'text/html');
    decorate(page.querySelector('main'));
    patch(main, page.querySelector('main'));
    document.title = page.title;
    offline.hidden = true;
  } catch {
    offline.hidden = false;
  }
}

/** Rests while nobody looks, and while the pointer is on its way to a button whose row could move.
 * A page that is dear to make is asked for less often. */
async function keepRefreshing() {
  const began = performance.now();
  if (!document.hidden && began - aimedAt > 2000) await refresh();
  const took = performance.now() - began;
  setTimeout(keepRefreshing, Math.min(Math.max(1000, 20 * took), 5000));
}

/** @param {string} message
 * @param {boolean} good */
function tell(message, good) {
  toast.textContent = message;
  toast.className = good ? 'sentence' : 'sentence bad';
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => { toast.hidden = true; }, good ? 4000 : 10000);
}

/** @param {SubmitEvent} event */
async function act(event) {
  const {action, method, dataset} = event.target;
  if (method !== 'post') return;
  event.preventDefault();
  if (dataset.confirm && !confirm(dataset.confirm)) return;
  try {
    const response = await fetch(action, {method});
    tell(await response.text(), response.ok);
  } catch {
    tell('pgjobq-web did not answer, so this may or may not have been done.', false);
  }
  await refresh();
}

// By now the token is in a cookie.
const address = new URL(location.href);
if (address.searchParams.has('token')) {
  address.searchParams.delete('token');
  history.replaceState(null, '', address);
}
for (const link of document.querySelectorAll('nav a'))
  if (link.pathname === location.pathname) link.ariaCurrent = 'page';

main.addEventListener('submit', act);
// The second half of a double click would land on the row that has moved up.
main.addEventListener('click', event => {
  if (event.detail > 1 && event.target.closest('button')) event.preventDefault();
});
main.addEventListener('pointermove', event => {
  if (event.target.closest('.buttons')) aimedAt = performance.now();
});
decorate(main);
setTimeout(keepRefreshing, 1000);
