(* safe_threads PASSES: three threads pass a token round. Each waits for it in a loop that only
   allocates, so nothing but the tick thread can make it give way. *)
let token = ref 0
let kept = ref []
let passes = int_of_string Sys.argv.(1)

let work me =
  while !token < passes do
    kept := [ me; !token ];
    let now = !token in
    if now < passes && now mod 3 = me then token := now + 1
  done

let () =
  List.init 3 (Thread.create work) |> List.iter Thread.join;
  Printf.printf "%d passes\n" !token
