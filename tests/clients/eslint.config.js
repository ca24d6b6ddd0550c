import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: ["**/.venv/", "**/.gitea/", "**/.tools/"] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  // A view's scripts are put into one page, where they share a scope.
  { files: ["**/macro_support/view/**"], languageOptions: { sourceType: "script" } },
];
