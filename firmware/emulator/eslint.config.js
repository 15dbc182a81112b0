import js from '@eslint/js';
import ts from 'typescript-eslint';

export default ts.config(js.configs.recommended, {
  files: ['**/*.ts'],
  extends: ts.configs.strictTypeChecked,
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    // Register offsets and message kinds arrive as plain numbers.
    '@typescript-eslint/no-unsafe-enum-assignment': 'off',
    '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
    '@typescript-eslint/no-floating-promises': [
      'error',
      { allowForKnownSafeCalls: [{ from: 'package', name: 'test', package: 'node:test' }] },
    ],
  },
});
