// The frame around every page: signing in, navigation, language and theme.

import { get, KEY, signIn, signOut, useLive } from "./api.js";
import { language, number, setLanguage, t } from "./language.js";
import { AgentsPage } from "./pages/agents.js";
import { HealthPage } from "./pages/health.js";
import { InboxPage } from "./pages/inbox.js";
import { RunPage } from "./pages/run.js";
import { RunsPage } from "./pages/runs.js";
import { SchedulesPage } from "./pages/schedules.js";
import { SignInPage } from "./pages/sign-in.js";
import { StartPage } from "./pages/start.js";
import { useRoute } from "./route.js";
import { Session } from "./session.js";
import { html, render, useEffect, useRef, useState } from "./view.js";

const root = document.documentElement;
root.dataset.theme =
  localStorage.getItem("agency-theme") ??
  (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

const pages = () => ({
  start: [t("Start"), StartPage],
  runs: [t("Runs"), RunsPage],
  inbox: [t("Inbox"), InboxPage],
  schedules: [t("Schedules"), SchedulesPage],
  agents: [t("Agents"), AgentsPage],
  health: [t("Health"), HealthPage],
});

async function arrive() {
  const ticket = location.hash.match(/^#ticket=(\w+)/)?.[1];
  if (ticket) location.replace("#/");
  try {
    return { user: ticket ? await signIn({ ticket }) : await get("session") };
  } catch (error) {
    return { user: await get("session").catch(() => null), error: error.message };
  }
}

function Waiting() {
  const count = useLive("inbox?content=false", 5000).data?.count;
  return count > 0 && html`<span class="count">${number(count)}</span>`;
}

function Console({ arrival }) {
  const [{ user, error }, setSession] = useState(arrival);
  const [, redraw] = useState();
  const route = useRoute(), main = useRef();
  const known = Object.hasOwn(pages(), route.page);
  const name = known ? route.page : user?.submits ? "start" : "inbox";
  const [title, Listed] = pages()[name];
  const Page = name === "runs" && route.id ? RunPage : Listed;
  const dark = root.dataset.theme === "dark";
  root.lang = language === "zh" ? "zh-CN" : "en";
  document.title = `${user ? title : t("Sign in")} · Agency`;

  useEffect(() => {
    const leave = () => setSession({});
    // A link that is pasted into an open tab changes only the part after the #.
    const pasted = () => location.hash.startsWith("#ticket=") && arrive().then(setSession);
    // Calls that were under way at a sign-out are refused too, which needs no explanation.
    const refused = () => setSession((session) =>
      session.user && localStorage.getItem(KEY) ? { error: t("Your token has expired or was revoked. Sign in with a new one.") } : { error: session.error });
    addEventListener("signed-out", leave);
    addEventListener("refused", refused);
    // Another tab has signed in or out, and this one's calls now carry that key.
    addEventListener("storage", ({ key }) => key === KEY && arrive().then(setSession));
    addEventListener("hashchange", pasted);
  }, []);
  useEffect(() => scrollTo(0, 0), [name, route.id]);

  function switchTheme() {
    localStorage.setItem("agency-theme", (root.dataset.theme = dark ? "light" : "dark"));
    redraw({});
  }
  function switchLanguage() {
    setLanguage(language === "zh" ? "en" : "zh");
    redraw({});
  }
  const links = Object.entries(pages()).filter(([key]) => key !== "start" || user?.submits);
  return html`
    <header class="top">
      <button class="skip" onClick=${() => main.current.focus()}>${t("Skip to the content")}</button>
      <a class="brand" href="#/"><img src="static/icon.svg" alt="" width="24" height="24" />Agency</a>
      ${user && html`
        <nav aria-label=${t("Pages")}>
          ${links.map(([key, [label]]) => html`
            <a href="#/${key}" aria-current=${key === name ? "page" : undefined}>
              ${label}${key === "inbox" && html`<${Waiting} />`}
            </a>`)}
        </nav>`}
      <div class="tools">
        <button class="quiet" lang=${language === "zh" ? "en" : "zh-CN"} onClick=${switchLanguage}>
          ${language === "zh" ? "English" : "中文"}
        </button>
        <button class="quiet" onClick=${switchTheme}>${dark ? t("Light") : t("Dark")}</button>
        ${user && html`
          <span class="user" title=${user.roles.join(", ")}>${user.name}</span>
          <button class="quiet" onClick=${signOut}>${t("Sign out")}</button>`}
      </div>
    </header>
    <main ref=${main} tabindex="-1">
      <${Session.Provider} value=${user}>
        ${user
          ? html`<${Page} key=${`${user.name}/${name}/${route.id}`} id=${route.id} query=${route.query} />`
          : html`<${SignInPage} refusal=${error} onSignedIn=${(user) => setSession({ user })} />`}
      <//>
    </main>`;
}

render(html`<${Console} arrival=${await arrive()} />`, document.body);
