import { signIn, useAction } from "../api.js";
import { t } from "../language.js";
import { Code, Problem } from "../parts/basics.js";
import { html } from "../view.js";

export function SignInPage({ refusal, onSignedIn }) {
  const { act, busy, error } = useAction();
  function submit(event) {
    event.preventDefault();
    act(async () => onSignedIn(await signIn({ token: new FormData(event.target).get("token") })));
  }
  return html`
    <form class="card narrow stack" onSubmit=${submit}>
      <h1>${t("Sign in")}</h1>
      <label>${t("Token")}<input name="token" type="password" autocomplete="current-password" required /></label>
      <${Problem} error=${error ?? refusal} />
      <button class="primary" disabled=${busy}>${t("Sign in")}</button>
      <p class="muted">${t("Whoever runs the mesh can make a token for you:")}</p>
      <${Code} text="agency token create --role submit --name NAME" />
    </form>`;
}
