description: The cheapest 2 m box-section cantilever that carries 5 kN on its tip and bends by 10 mm at most.
data:
  span: 2.0    # m
  force: 5000  # N
genome:
  width: {type: real, range: [0.02, 0.15]}
  height: {type: real, range: [0.02, 0.3]}
  wall: {type: real, range: [0.002, 0.008], step: 0.0005}  # sheet comes in half millimetres
  material:
    type: choice
    values:  # kg/m^3, Pa, Pa, price per kg
      steel: {density: 7850, modulus: 210e9, strength: 250e6, price: 1.2}
      aluminium: {density: 2700, modulus: 69e9, strength: 240e6, price: 3.1}
      titanium: {density: 4430, modulus: 114e9, strength: 880e6, price: 28}
define:
  inertia: (width * height^3 - (width - 2*wall) * (height - 2*wall)^3) / 12
  mass: 2 * wall * (width + height - 2*wall) * span * material.density
  stress: force * span * height / 2 / inertia
  deflection_mm: 1000 * force * span^3 / (3 * material.modulus * inertia)
minimize:
  cost: mass * material.price
constraints:
  strong enough: stress <= material.strength / 1.5
  stiff enough: deflection_mm <= 10
  walls do not buckle: height / wall <= 60
  not too slender: height / width <= 3
