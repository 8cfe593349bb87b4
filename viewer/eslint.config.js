import typescript from 'typescript-eslint';

export default typescript.config(
  { ignores: ['build', 'dist'] },
  {
    files: ['**/*.ts'],
    ignores: ['tests/**'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': 'off',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true, allowBoolean: true }],
    },
  },
  { files: ['**/*.js', 'tests/**/*.ts'], extends: [typescript.configs.recommended] },
);
