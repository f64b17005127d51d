envs: [lunar_lander, bipedal_walker, car_racing]
