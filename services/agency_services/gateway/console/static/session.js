// Who is signed in: their `name`, and whether they `submits` and `approves`.

import { createContext, useContext } from "./view.js";

export const Session = createContext(null);
export const useUser = () => useContext(Session);
