/** Finds the report's products by id or title, as the reader types. */
import { data } from "data.js";
import { productAt, productCard, showPaginated } from "products.js";

const PRODUCTS_PER_PAGE = 16;
const input = document.getElementById("find");
const section = document.getElementById("found");

/** Return the products whose id or title has every word of a query. An exact id comes first. */
function findProducts(query) {
  const words = query.split(/\s+/);
  const isExact = ({ id }) => id.toLowerCase() === query;
  const matches = ({ id, title }) => {
    const text = `${id} ${title}`.toLowerCase();
    return words.every((word) => text.includes(word));
  };
  return data.cards
    .flatMap((card, index) => (matches(card) ? [productAt(index)] : []))
    .sort((a, b) => isExact(b) - isExact(a));
}

input.addEventListener("input", () => {
  const query = input.value.trim().toLowerCase();
  const products = query ? findProducts(query) : [];
  const limit =
    data.cards.length < data.itemCount
      ? ` This report has room for only ${data.cards.length} of the ${data.itemCount} items.`
      : "";
  section.hidden = !query;
  section.querySelector(".note").textContent =
    `${products.length} found, in all categories.${limit}`;
  const [box, button] = [".products", ".show-more"].map((name) => section.querySelector(name));
  showPaginated(box, button, products, PRODUCTS_PER_PAGE, productCard);
  section.scrollIntoView();
});
