import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [{ ignores: ["**/.venv/", "**/.gitea/"] }, js.configs.recommended, ...typescript.configs.recommended];
