// The files of the sample project, turn by turn.

export const plainCart = `import { priceOf } from "./catalog.js";

export function subtotal(items) {
  const prices = items.map(priceOf);
  return prices.reduce((a, b) => a + b, 0);
}

export function total(cart) {
  return subtotal(cart.items);
}

export function isEmpty(cart) {
  return cart.items.length === 0;
}
`;

export const discountCart = plainCart
  .replace('catalog.js";\n', 'catalog.js";\nimport { discount } from "./discounts.js";\n')
  .replace(
    "  return subtotal(cart.items);",
    "  const sum = subtotal(cart.items);\n  return sum - discount(cart.code, sum);",
  );

export const roundedCart = discountCart.replace(
  "sum - discount(cart.code, sum)",
  "Math.round(sum - discount(cart.code, sum))",
);

export const discounts = `const RATES = { WELCOME: 0.1, STAFF: 0.25 };

export function discount(code, sum) {
  return sum * (RATES[code] ?? 0);
}
`;

export const start = {
  "README.md": "A shop\n",
  "src/cart.js": plainCart,
  "src/catalog.js": "export const priceOf = (item) => item.cents;\n",
};
